//! A request as the text that a worker is given.

use sortroom::wire::Message;

use crate::actions::attachment_line;

/// Every text of the request, a blank line apart.
pub fn text_of(request: &Message) -> String {
    let expected = request.expected_output.as_ref().map(|text| format!("Expected output: {text}"));
    let refs = Some(&request.context_refs).filter(|refs| !refs.is_empty());
    let refs = refs.map(|refs| format!("Context: {}", refs.join(", ")));
    let files =
        request.attachments.as_ref().map(|files| files.iter().map(attachment_line).collect::<Vec<_>>().join("\n"));
    let texts = [Some(request.summary.clone()), expected, refs, files, request.request.clone(), request.body.clone()];
    texts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
