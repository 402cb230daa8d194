// The one place where text becomes HTML. The page's policy lets no other string become markup.

import MarkdownIt from 'markdown-it';

// HTML in the text stays text, and an image stays a link.
const markdown = new MarkdownIt({ html: false, breaks: true, linkify: true }).disable('image');
// Otherwise `main.py` and `README.md` would be links.
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
markdown.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);
markdown.core.ruler.push('fit_the_page', ({ tokens }) => {
  const all = tokens.flatMap((token) => [token, ...(token.children ?? [])]);
  for (const [place, token] of all.entries()) {
    // A message's headings are no part of the page's outline, and the policy allows no `style`.
    if (token.type === 'heading_open') token.attrSet('class', token.tag);
    if (token.type.startsWith('heading_')) token.tag = 'p';
    const alignment = token.attrGet('style');
    if (alignment) token.attrs = [['class', String(alignment).replace('text-align:', 'align-')]];
    // A wide table scrolls, which a keyboard must be able to do.
    if (token.type === 'table_open') token.attrSet('tabindex', '0');
    if (token.type === 'link_open') {
      const before = all[place - 1];
      if (before?.type === 'text' && !token.markup) before.content = before.content.replace(/!$/, 'Image: ');
      token.attrSet('target', '_blank');
      token.attrSet('rel', 'noopener noreferrer');
    }
  }
});

const rules = { createHTML: (text: string) => markdown.render(text) };
const { trustedTypes } = window as { trustedTypes?: { createPolicy(name: string, given: typeof rules): typeof rules } };
const policy = trustedTypes?.createPolicy('markdown', rules) ?? rules;

export const toHtml = (text: string): string => policy.createHTML(text);

/** Whether it would be shown just as it was written. */
export const isPlain = (text: string, html: string): boolean =>
  String(html) === `<p>${markdown.utils.escapeHtml(text.trim()).replaceAll('\n', '<br>\n')}</p>\n`;
