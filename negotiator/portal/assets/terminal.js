// Text as a terminal would leave it: in colour, and with what a progress bar has drawn over gone. Any other escape
// sequence is dropped.
import {h} from './dom.js';

// Control sequences; strings such as titles and links; other escapes, perhaps cut short; controls; plain text.
const pieces = /\x1b\[([0-?]*)[ -\/]*([@-~]|$)|\x1b[\]P_^X][^\x07\x1b\n]*\x07?|\x1b[ -\/]*[0-~]?|[\0-\x08\n-\x1f\x7f]|([^\0-\x08\n-\x1f\x7f]+)/g;
const widestJump = 500;

function colourNumbered(code) {
  if (code < 16) return [1, 2, 4].map(bit => code & bit ? 220 : 30);
  if (code >= 232) return Array(3).fill(8 + 10 * (code - 232));
  return [36, 6, 1].map(step => 51 * (Math.floor((code - 16) / step) % 6));
}

const flags = {1: {bold: true}, 2: {dim: true}, 3: {italic: true}, 4: {underline: true}, 22: {bold: false, dim: false},
  23: {italic: false}, 24: {underline: false}, 39: {ink: null}, 49: {paper: null}};

function restyled(look, parameters) {
  const codes = parameters.replace(/([34]8:2):\d*((:\d+){3})/g, '$1$2').split(/[;:]/).map(Number);
  while (codes.length) {
    const code = codes.shift();
    const layer = {3: 'ink', 9: 'ink', 4: 'paper', 10: 'paper'}[Math.floor(code / 10)];
    if (code === 0) look = {};
    else if (flags[code]) look = {...look, ...flags[code]};
    else if (layer && code % 10 < 8) look = {...look, [layer]: colourNumbered(code % 10)};
    else if (layer) look = {...look, [layer]: codes.shift() === 5 ? colourNumbered(codes.shift()) : codes.splice(0, 3)};
  }
  return look;
}

// A colour keeps its hue and takes its lightness from the page, so that it can be read in light and in dark.
function styleOf({bold, dim, italic, underline, ink, paper}) {
  return [bold && 'font-weight: bold', dim && 'opacity: .7', italic && 'font-style: italic', underline && 'text-decoration: underline',
    ink && `color: oklch(from rgb(${ink}) var(--shade) c h)`, paper && `background: rgba(${paper}, .2)`].filter(Boolean).join('; ');
}

// Lines of [character, style]. A place that the cursor has jumped over is a hole.
function screenOf(text) {
  const lines = [[]];
  let [row, column, look, style] = [0, 0, {}, ''];
  for (const [piece, parameters, command, plain] of text.matchAll(pieces)) {
    const steps = Math.min(Number(parameters) || 1, widestJump);
    const line = lines[row];
    if (plain) for (const character of plain) line[column++] = [character, style];
    else if (piece === '\n') [row, column] = [row + 1, 0];
    else if (piece === '\r') column = 0;
    else if (piece === '\b') column = Math.max(column - 1, 0);
    else if (command === 'm') style = styleOf(look = restyled(look, parameters));
    else if (command === 'A') row = Math.max(row - steps, 0);
    else if (command === 'B') row = Math.min(row + steps, lines.length - 1);
    else if (command === 'C') column = Math.max(column, Math.min(column + steps, widestJump));
    else if (command === 'D') column = Math.max(column - steps, 0);
    else if (command === 'G') column = steps - 1;
    else if (command === 'K' && parameters === '1') line.fill(undefined, 0, column + 1);
    else if (command === 'K') line.length = parameters === '2' ? 0 : Math.min(line.length, column);
    lines[row] ??= [];
  }
  return lines;
}

export function terminalText(text) {
  const runs = [];
  const add = ([character, style] = [' ', '']) => runs.at(-1)?.style === style ? runs.at(-1).text += character : runs.push({style, text: character});
  screenOf(text).forEach((line, row) => {
    if (row > 0) add(['\n', '']);
    for (const cell of line) add(cell);
  });
  return runs.map(run => run.style ? h('span', {style: run.style}, run.text) : run.text);
}
