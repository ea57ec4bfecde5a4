import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sanitizeForPlainText } from '../../src/messages/plain-text.ts';

describe('sanitizing for plain text', () => {
  test.each([
    ['Build <b>passed</b>', 'Build *passed*'],
    ['<del>9:00</del> 9:30', '~9:00~ 9:30'],
    ['<strike>a</strike> <s>b</s>', '~a~ ~b~'],
    ['Run <code>make</code>', 'Run `make`'],
    ["<STRONG title='a>b'><i>Go</i></STRONG>", '*_Go_*'],
    ['up<br/><br><br>down', 'up\n\ndown'],
    ['up\r\n\r\n\r\n\r\ndown', 'up\r\n\r\ndown'],
    ["<p id='k'>One</p><p>Two</p>", '\nOne\n\nTwo\n'],
    ['a<div>b</div>c', 'a\nb\nc'],
    ['<h6><b>Status</b> now</h6>', '\n*Status now*\n'],
    ['<ul><li>tea</li><li>rice</li></ul>', '• tea\n• rice\n'],
    ['<ol><li>tea<li><li>rice</ol>', '• tea\n• rice\n'],
    ['<ul><li>tea<ul><li>green</li></ul></li><li>rice</li></ul>', '• tea\n• green\n• rice\n'],
    ["<a href='https://host.test/faq'>FAQ</a><b> </b>", 'FAQ (https://host.test/faq)'],
    ['<a href="https://host.test"><b>https://host.test</b></a>', '*https://host.test*'],
    ['<A title="href=x" data-href=y HREF=/z>FAQ', 'FAQ (/z)'],
    ['<a href="/z"></a> <a name="top">top</a>', '/z top'],
    ['<b><i></i></b><code></code>', ''],
    ['two<b> </b>words<i><br></i>', 'two words\n'],
    ['<b>left open', 'left open'],
    ['never opened</i>', 'never opened'],
    ['<b>a <i>b</b> c</i>', '*a b* c'],
    ['<span class="x">a</span><img src="b"><font>c</font>', 'ac'],
    ['Docs: <https://host.test/a>', 'Docs: https://host.test/a'],
    ['<mailto:mina@host.test>', 'mailto:mina@host.test'],
    ['<b>see `<i>`</b>', '*see `<i>`*'],
    ['a ` <b>b</b>\n\nc ` d', 'a ` *b*\n\nc ` d'],
    ['```\n<b>a</b>\n\n\n\n```\n\n\n\n<b>a</b>', '```\n<b>a</b>\n\n\n\n```\n\n*a*'],
  ])('turns %j into %j', (input, output) => {
    expect(sanitizeForPlainText(input)).toBe(output);
  });

  test.each([
    ['Build <b>passed</b>', 'Build **passed**'],
    ['<s>v1</s> <em>v2</em> <code>v3</code>', '~~v1~~ _v2_ `v3`'],
    ['<h2>Status</h2>green', '\n**Status**\ngreen'],
  ])('turns %j into the Markdown %j', (input, output) => {
    expect(sanitizeForPlainText(input, { style: 'markdown' })).toBe(output);
  });

  test.each([
    'returns List<String>',
    'Mina <mina@host.test>, 2 < 5 &amp; 7 > 3',
    'Bo <b@host.test> <a.b@host.test> <i-beam>',
    'git <command> <constructor>',
    'Type `<b>hi</b>` here',
    '``a ` <b>hi</b>``',
    '~~~\n<br>\n~~~',
    '```html\n<b>still streaming</b>',
    '  padded\n\n',
    '<b title="never closed',
  ])('leaves %j unchanged', (input) => {
    expect(sanitizeForPlainText(input)).toBe(input);
  });

  test('names a wrong argument', () => {
    expect(() => sanitizeForPlainText(undefined)).toThrow('text must be a string');
    expect(() => sanitizeForPlainText('', { style: 'md' })).toThrow(/style: .*"markdown"/);
    expect(() => sanitizeForPlainText('', { styel: 'markdown' })).toThrow('Did you mean "style"?');
  });

  test('takes indented lines for HTML, and not for a code block', () => {
    expect(sanitizeForPlainText('Done:\n\n    <b>all</b>')).toBe('Done:\n\n    *all*');
  });

  // Work that grew with the square of these would not end.
  test.each(['<b ', '<b title="', '<https://a', '</i', '\r'])(
    'gets through a million characters of %j',
    (piece) => {
      const text = piece.repeat(1e6 / piece.length);
      expect(sanitizeForPlainText(text) === text).toBe(true);
    },
  );

  test('survives deep nesting', () => {
    const depth = 100_000;
    expect(sanitizeForPlainText(`${'<b>'.repeat(depth)}x${'</b>'.repeat(depth)}`)).toBe('*x*');
  });
});

describe('sanitizing any text', () => {
  const runs = { seed: 5, numRuns: 1500 };
  const textOf = (pieces) =>
    fc.array(fc.constantFrom(...pieces), { maxLength: 40, size: 'max' }).map((all) => all.join(''));
  const tags = ['b', 'I', 'del', 'code', 'h1', 'li', 'ul', 'a', 'p', 'span'].flatMap((name) => [
    `<${name}>`,
    `<${name} title="x>y">`,
    `</${name}>`,
  ]);
  const words = ['One', '2', '😀', ' ', '\n', '<Map2>', '< 3', '&lt;'];

  test('drops every tag and keeps all the text, in order', () => {
    const property = fc.property(textOf([...tags, ...words, ...words]), (html) => {
      const text = tags.reduce((rest, tag) => rest.replaceAll(tag, ''), html);
      const output = sanitizeForPlainText(html);
      expect(output.replaceAll(/[\s*_~`•]/g, '')).toBe(text.replaceAll(/\s/g, ''));
      expect(output).not.toContain('\n\n\n');
      for (const marker of '*_~`') expect(output.split(marker).length % 2).toBe(1);
    });
    fc.assert(property, runs);
  });

  test('keeps a code block whole, whatever broken markup surrounds it', () => {
    const noise = textOf([...tags, ...words, '<b', '<', '>', '`x']);
    const property = fc.property(noise, noise, noise, (before, code, after) => {
      const block = `\`\`\`\n${code}\n\`\`\``;
      expect(sanitizeForPlainText(`${before}\n${block}\n${after}`)).toContain(block);
    });
    fc.assert(property, runs);
  });
});
