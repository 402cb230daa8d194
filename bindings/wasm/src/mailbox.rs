//! The mailbox. The build for browsers and Workers has only a constructor that says why it cannot work there.

use wasm_bindgen::prelude::*;

use crate::inbox::thrown;

#[cfg(not(feature = "node"))]
#[wasm_bindgen(js_name = openMailbox)]
pub fn open(_options: &str) -> Result<(), JsValue> {
    crate::inbox::home().map(drop).map_err(thrown)
}

#[cfg(feature = "node")]
mod with_files {
    use std::sync::Arc;

    use sortroom_core::json::to_text;
    use sortroom_core::mailbox::{self, surface};
    use sortroom_core::postoffice::Client;

    use super::*;
    use crate::driver;
    use crate::inbox::JsMachine;
    use crate::office::Office;
    use crate::platform::JsEnvironment;

    #[wasm_bindgen]
    pub struct Mailbox(mailbox::Mailbox);

    fn open_with(office: Option<Client>, options: &str) -> Result<Mailbox, JsValue> {
        // This host only keeps time. Requests go through the client's own.
        let host = crate::sockets::host(0, 0);
        surface::open(host, Arc::new(JsMachine), &JsEnvironment, office, options).map(Mailbox).map_err(thrown)
    }

    #[wasm_bindgen(js_name = openMailbox)]
    pub fn open(options: &str) -> Result<Mailbox, JsValue> {
        open_with(None, options)
    }

    #[wasm_bindgen]
    impl Mailbox {
        #[wasm_bindgen(js_name = withOffice)]
        pub fn with_office(office: &Office, options: &str) -> Result<Mailbox, JsValue> {
            open_with(Some(office.client.clone()), options)
        }

        pub fn ticket(&self) -> u32 {
            self.0.ticket()
        }

        pub fn error(&self) -> String {
            to_text(&self.0.error())
        }

        pub fn operate(&self, task: u32, name: &str, input: &str) {
            driver::start(task, surface::operate(&self.0, name, input, driver::callbacks(task)));
        }
    }
}
