// Markdown to elements. A model's text only ever becomes text nodes, and the address of a web link.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child);
  return made;
}

// The spans are bounded, so that a long run of unclosed marks stays quick.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[\\`*_[\]#|~])/,
    /(?<ticks>`{1,3})(?<code>[^`\n].{0,500}?)\k<ticks>/,
    /\*\*(?<strong>\S.{0,500}?)\*\*(?!\*)/,
    /~~(?<del>\S.{0,500}?)~~/,
    /\B\*(?<em>[^\s*](?:[^*\n]{0,500}[^\s*])?)\*\B/,
    /\b_(?<underscored>[^\s_][^_\n]{0,500})_\b/,
    /!?\[(?<label>[^[\]\n]{1,200})\]\((?<address>https?:\/\/[^\s)]{1,2000})\)/,
  ].map((one) => one.source).join("|"),
  "g",
);
const FENCE = /^(\s*)(`{3,}|~{3,})([^`]*)$/;
const HEADING = /^(#{1,6})\s+(.*)/;
const RULE = /^\s*([-*_])\1{2,}\s*$/;
const QUOTE = /^\s*> ?/;
const ITEM = /^(\s*)(?:[-*+]|(\d{1,9})[.)])\s+/;
const TABLE_RULE = /^\s*\|?\s*:?-{2,}:?\s*\|[-:|\s]*$/;
const DEEPEST = 8;

function span({ escaped, code, strong, del, em, underscored, label, address }) {
  if (escaped) return escaped;
  if (code) return element("code", {}, code);
  if (label) return element("a", { href: address, title: address, target: "_blank", rel: "noopener noreferrer" }, label);
  return element(strong ? "strong" : del ? "del" : "em", {}, inline(strong ?? del ?? em ?? underscored));
}

function inline(text) {
  const nodes = [];
  let done = 0;
  for (const found of text.matchAll(INLINE)) {
    nodes.push(text.slice(done, found.index), span(found.groups));
    done = found.index + found[0].length;
  }
  return [...nodes, text.slice(done)];
}

function takeWhile(lines, belongs) {
  const end = lines.findIndex((line) => !belongs(line));
  return lines.splice(0, end < 0 ? lines.length : end);
}

const indentOf = (line) => line.length - line.trimStart().length;
const outdented = (line, columns) => line.slice(Math.min(columns, indentOf(line)));

// One that is not closed yet runs to the end, as it does while an answer is streamed.
function codeBlock(lines) {
  const [, indent, fence, language] = lines.shift().match(FENCE);
  const closes = (line) => line.trim().startsWith(fence) && !line.match(FENCE)?.[3].trim();
  const text = takeWhile(lines, (line) => !closes(line)).map((line) => outdented(line, indent.length)).join("\n");
  lines.shift();
  const code = element("code", {}, text);
  const copy = element("button", {}, "Copy");
  copy.onclick = async () => {
    // The clipboard is for secure pages only.
    if (!navigator.clipboard) return getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
  };
  const caption = element("figcaption", {}, element("span", {}, language.trim()), copy);
  return element("figure", {}, caption, element("pre", {}, code));
}

function list(lines, depth) {
  const [, indent, number] = lines[0].match(ITEM);
  const made = number ? element("ol", { start: Number(number) }) : element("ul");
  for (let item; (item = lines[0]?.match(ITEM)) && !item[2] === !number; ) {
    const first = lines.shift().slice(item[0].length);
    const rest = takeWhile(lines, (line) => !line.trim() || indentOf(line) > indent.length + 1);
    made.append(element("li", {}, blocks([first, ...rest.map((line) => outdented(line, item[0].length))], depth + 1)));
  }
  return made;
}

function table(lines) {
  const cells = (line) => line.trim().replace(/^\||\|$/g, "").split("|");
  const row = (tag, line) => element("tr", {}, cells(line).map((cell) => element(tag, {}, inline(cell.trim()))));
  const [head] = lines.splice(0, 2);
  return element("table", {}, row("th", head), takeWhile(lines, (line) => line.includes("|")).map((line) => row("td", line)));
}

function block(lines, depth) {
  const line = lines[0];
  if (FENCE.test(line)) return codeBlock(lines);
  if (HEADING.test(line)) {
    const [, marks, text] = lines.shift().match(HEADING);
    return element(`h${Math.min(marks.length + 2, 5)}`, {}, inline(text));
  }
  if (RULE.test(line) && lines.shift()) return element("hr");
  if (depth < DEEPEST && ITEM.test(line)) return list(lines, depth);
  if (depth < DEEPEST && QUOTE.test(line)) {
    const quoted = takeWhile(lines, (one) => QUOTE.test(one)).map((one) => one.replace(QUOTE, ""));
    return element("blockquote", {}, blocks(quoted, depth + 1));
  }
  if (line.includes("|") && TABLE_RULE.test(lines[1] ?? "")) return table(lines);
  const goesOn = (one) => one.trim() && ![FENCE, HEADING, RULE, ITEM, QUOTE, /^\|/].some((start) => start.test(one));
  return element("p", {}, inline([lines.shift(), ...takeWhile(lines, goesOn)].join("\n")));
}

function blocks(lines, depth) {
  const nodes = [];
  while (lines.length > 0) {
    if (lines[0].trim()) nodes.push(block(lines, depth));
    else lines.shift();
  }
  return nodes;
}

export function render(markdown) {
  return blocks(markdown.split(/\r\n?|\n/), 0);
}
