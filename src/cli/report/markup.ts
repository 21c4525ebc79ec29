// HTML and SVG from templates in which every string is text, so that no name or setting from a file becomes markup.

export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | undefined | Content[];

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  if (content === false || content === undefined) return '';
  return String(content).replaceAll(/[&<>"']/g, (character) => `&#${character.codePointAt(0)};`);
}

export const markup = (template: TemplateStringsArray, ...contents: Content[]): Markup =>
  new Markup(String.raw({ raw: template }, ...contents.map(sourceOf)));
