"""Small templates that exercise the language. The reference supplies what each must render."""

VARIABLES = {
    "s": " Héllo, wörld 試🙂\n",
    "odd": "a'b\"c\\d\t\x01\x7f\u00a0\u200b\u2028<&>\U000e0001\b\f",
    "n": [3, 1, 2],
    "wide": 2**64 - 1,
    "d": {"b": 1, "A": [1.5, None, True], "items": "own", "pop": 2, "é": {}, "c": []},
    "people": [
        {"name": "bo", "age": 30, "pet": {"kind": "cat"}},
        {"name": "Al", "age": 25, "pet": {"kind": "dog"}},
        {"name": "Cy", "age": 30, "pet": {}},
    ],
    "many": {f"k{i}": i for i in range(40)},
}


def lines(text):
    return text.strip().splitlines()


EXPRESSIONS = lines(r"""
1 + 2 * 3 - 4, 2 ** 3 ** 2, -2 ** 2, 2 ** -1, 7 / 2, 4 / 2, +true, true + true, -n[0] | abs
7 // 2, -7 // 2, 7 // -2, 7 % 3, -7 % 3, 7 % -3, 7.5 // 2, -7.5 % 2, 5 // -1, 5 % -1, 1 // 0.1
1.0, 0.1 + 0.2, 1e15, 1e16, 1.5e-4, 1e-5, -0.0, 1_000, 0x1F, 0b11, 0o17, 1.5E3, 1e100, wide
1 < 2 < 3, 1 < 3 < 2, 1 == 1.0, true == 1, 'a' < 'é', [1, 2] < [1, 3], (1,) == [1], 2 >= 2, 1 != none
0 or 'x', '' and 1, none or [] or 0, not 1 == 2, not not [], 1 if none else 2 if 0 else 3, (1 if 0)
'a' in 'cat', 1 in n, 'b' in d, 4 not in n, 'a' in nothing, '' in '', nothing in n, not 1 in n
'a' ~ 1 ~ none ~ nothing ~ [1], 'ab' * 2, 2 * [1], 'a' * -1, n + [4], (1,) + (2,), 1 ~ 2 * 3
'a' "b", '\x41\u00e9\U0001F642\101\n\q\'', "}}", '%}', {'a': {'b': 1}}, (), [1,], {1: 2, 1.0: 3}
s, odd, "it's", d, d.keys(), d.values(), people[0].items(), [nothing]
s[1], s[-2], s[99], s[2:5], s[::-1], s[-3:], s[:-99], s[9:2:-2], s[::3], s[5:1], s | length
n[::-1], n[1:], n[:0], n[-1], n[3], n[5:-9:-1], n[::99], n[::-99], n.0, [[1, 2]].0.1, n[true], n['a']
d.b, d['A'][0], d['items'], d.items is callable, d.pop is defined, d['pop'], d.zz, d[0], none.x, n.x
many.k0, many.k16, many.k39, many.k40, many['k17'], many == dict(many), d == many, {'a': 1} == {'a': 2}
d.get('b'), d.get('zz'), d.get('zz', 5), d.copy() == d, n.index(2), n.count(1), people[0]['keys']() | list
nothing | length, nothing | list, nothing | string, nothing == nothing, nothing == none, nothing | trim
nothing | default('x'), none | default('x'), '' | d('x', true), nothing | default, nothing | d(none)
s.strip(), s.lstrip(), s.rstrip(), s.strip(' H\n🙂'), '\u3000a\x1c'.strip(), '  '.rstrip(), 'xax' | trim('x')
s.split(), s.split('l'), s.split('l', 1), s.rsplit('l', 1), s.split(none, 1), s.rsplit(maxsplit=1)
''.split(), ''.split(','), 'aaa'.rsplit('aa'), ' a '.split(none, 0), 'a b '.split(none, 2)
'a\r\nb\rc\n\nd\u2028e\n'.splitlines(), 'a\r\nb'.splitlines(true), s.partition('l'), s.rpartition('?')
s.replace('l', 'L'), s.replace('l', '', 2), 'é試'.replace('', '-'), 12 | replace(1, 3), ''.replace('', 'x')
s.upper(), s.lower(), s.title(), 'straße ﬁn'.upper(), 'ΟΔΟΣ İ'.lower(), 'ßa B'.capitalize(), 'ſµς'.upper()
"they're a-b (c) d_e" | title, "they're a-b 1c".title(), 'aB' | capitalize, none | upper, true | lower
s.startswith(' H'), s.endswith(('x', '\n')), s.startswith('é', 2), s.removeprefix(' H'), s.removesuffix('x')
s.find('w'), s.rfind('l'), s.find('?'), s.find('l', 5), s.find('l', -6, -1), s.index('é'), s.count('l')
'12'.isdigit(), ''.isdigit(), 'é'.isalpha(), 'a1'.isalnum(), ' '.isspace(), 'a1'.islower(), 'Aa'.isupper()
'é'.center(4, '*'), 'ab'.center(5), 'a'.ljust(3), 'a'.rjust(3, '試'), '-7'.zfill(4), 'a' | center(4)
'-'.join(['a', 'b']), '-'.join('ab'), '-'.join(d), n | join, n | join(', '), people | join('/', 'name')
'%s %r %d %5.2f|%-4s|%04d %x %+d %e %g %%' % ('a', 'é', 2.7, 3.14159, 'é', -5, 255, 1, 1.5, 1e-7)
'%s' % n, '%(b)s' % d, '%s-%s' | format(1, none), '%(a)03d' | format(a=4), '%.2s' % 'é試x', '%X' % 255
'{} {}'.format(1, 'a'), '{1}{0}{x!r}{{}}'.format(1, 2, x='a'), '{:>4}{:*^6}{:.1f}{:03d}'.format(1, 'a', 2, 3)
d | tojson, odd | tojson, s | tojson(ensure_ascii=true), odd | tojson(true), wide | tojson, (1, 2) | tojson
d | tojson(indent=2), d | tojson(indent=0), n | tojson(indent='\t'), {1: 2, none: 1, false: 0} | tojson
d | tojson(sort_keys=true), d | tojson(separators=(',', ':')), n | tojson(indent=1, separators=[';', '='])
odd | e, '<' + ('<' | safe), ('<' | safe) + '"', '<' ~ ('<' | safe), '<' | safe | e, s | safe is escaped
'a\n\nb\n' | indent, 'a\n\nb' | indent(2, true), 'a\n\nb' | indent('>', blank=true), '' | indent(first=true)
'one two three four' | truncate(9), 'one two three four' | truncate(9, true, '!', 0), s | wordcount
'12' | int, ' -3.9 ' | int, 'x' | int, 'x' | int(7), none | int, '0x1f' | int(base=16), 2.9 | int, '' | int
'1.5' | float, 'x' | float, 2 | float, '1e3' | float, '1.5x' | float(none), -1.5 | abs, true | int
2.5 | round, 2.675 | round(2), 3 | round, 2.1 | round(0, 'ceil'), 2.19 | round(1, 'floor'), -0.4 | round
n | sort, n | sort(reverse=true), ['b', 'A', 'C'] | sort, ['b', 'A', 'C'] | sort(case_sensitive=true)
people | sort(attribute='age,name') | join(attribute='name'), people | sort(true, attribute='age') | first
d | dictsort, d | dictsort(true, reverse=true), {'a': 2, 'b': 1} | dictsort(by='value'), d | items | list
n | min, n | max, [] | max, people | max(attribute='age'), n | sum, people | sum('age', 1), d | list
n | first, n | last, [] | first, s | first, s | last, d | first, s | reverse, n | reverse | list, d | count
['a', 'A', 'b', 1, 1.0] | unique | list, people | unique(attribute='age') | list, n | batch(2, 0) | list
n | map('string') | list, ['a'] | map('replace', 'a', 'b') | list, none | map('upper') | list
people | map(attribute='pet.kind', default='?') | list, [n] | map(attribute='0') | list
n | select('odd') | list, n | reject('>', 1) | list, [0, 1] | select | list, n | select('in', [1]) | list
people | selectattr('age', 'eq', 30) | list | length, people | rejectattr('pet') | list
'yes' if [] | select else 'no', (n | select)[0], n | select is sequence, n | select is iterable
range(3) | list, range(1, 9, 3) | list, range(3, 0, -1) | list, range(5)[::-2] | list, range(0) | length
dict(a=1), dict([('a', 1)], b=2), dict(**{'a': 1}), range(*[1, 3]) | list, namespace({'a': 1}, b=2).a
s is string, 1 is number, true is number, true is integer, 1.0 is float, d is mapping, 1 is true, 0 is false
nothing is sequence, nothing is iterable, none is iterable, d is sequence, s is iterable, true is boolean
6 is divisibleby 3, 3 is even, 1 is in n, 1 is not eq(2), none is sameas none, 0 is sameas false, n is none
'a' is lower, 'a' is upper, 'trim' is filter, 'zz' is test, strftime_now is defined, documents, tools
strftime_now('%a %A %b %B %c|%d %-d %e %D %F %H %I %j %m %M %p %S %T %u %w %x %X %y %Y %z %% é %')
""")

TEMPLATES = [
    "a\n  {% if true %}\n  b\n  {% endif %}\n  c\n",
    "  {% if true %}  {% endif %}x {% if true %} y{% endif %}\n\n",
    "a \n {%- if true -%} \n b \n {{- 1 -}} \n c{% endif %}",
    "  {%+ if true +%}\n a\n  {{ 1 }}\n  {% endif %}",
    "a\n  {# b #}\nc {#- d -#} e {# {{ #} f{#+ +#}\ng{##}{#-#} h",
    "a\r\n  {% if true %}\r\n{{ 'b\r\nc' }}\rd\r\n{% endif %}\r\ne\r\n",
    " {% raw %}\n{{ a }} {% if %}\n  {% endraw %}\nb {%- raw -%} c {%- endraw %}",
    "\u00a0{% if true %}a\u3000{%- endif %}{ } {a} }} %} {",
    "",
    *lines(r"""
{% if 0 %}a{% elif none %}b{% elif 1: %}c{% else %}d{% endif %}{% if 0 %}{{ 1 | missing }}{% endif %}
{% for x in n %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.length }}{% endfor %}
{% for x in n %}{{ loop.first, loop.last, loop.previtem, loop.nextitem, loop.cycle(1, 2) }}{% endfor %}
{% for x in n if x > 1 %}{{ x, loop.last, loop.length }}{% endfor %}{% for x in [] %}{% else %}e{% endfor %}
{% for x in n %}{% for y in n if y < loop.index %}{{ loop.index }}{% else %}{{ x }}{% endfor %}{% endfor %}
{% set a = namespace(go=1) %}{% for x in n if a.go %}{{ x }}{% set a.go = 0 %}{% endfor %}
{% for x in range(9) %}{% if x == 1 %}{% continue %}{% elif x > 3 %}{% break %}{% endif %}{{ x }}{% endfor %}
{% for x in n %}{% break %}{% else %}e{% endfor %}{% for x in nothing %}a{% endfor %}
{% for k, v in d.items() %}{{ k }}={{ v }};{% endfor %}{% for a, (b, c) in [(1, 'é試')] %}{{ c }}{% endfor %}
{% for c in s %}[{{ c }}]{% endfor %}{% for k in d %}{{ k }}{% endfor %}{% for x in 1, 2 %}{{ x }}{% endfor %}
{% set a = 1 %}{% for x in n %}{{ a }}{% set a = a + x %}{{ a }}{% endfor %}{{ a }}{{ x }}
{% for x in n %}{% if loop.first %}{% set a = 1 %}{% endif %}[{{ a }}]{% endfor %}
{% if true %}{% set a, b = 1, 2 %}{% endif %}{{ a }}{{ b }}{% set n = n[1:] %}{{ n }}
{% set a = namespace() %}{% set a.x, a.y = 1, 2 %}{% set a.me = a %}{{ a.me.me.y, a['x'], a.z }}
{% set a %} x{{ 1 }}{% set b = 1 %}{% endset %}[{{ a }}{{ b }}]{% set c | trim | upper %} y{% endset %}{{ c }}
{% filter upper | replace('A', 'b') %}a{{ s }}{% endfilter %}{% with n = 1, b = n %}{{ n, b }}{% endwith %}
{% for x in n %}{% set a %}a{% if x == 1 %}{% break %}{% endif %}{% endset %}{{ a }}{% endfor %}
{% for x in n %}{% generation %}{{ loop.index }}{% set x = 0 %}{% endgeneration %}{{ x }}{% endfor %}
{% macro m(a, b=a + 1, c=none) %}{{ a, b, c }}{% endmacro %}{{ m(1) }}{{ m(1, c=2) }}{{ m(b=1) | length }}
{% macro m(k) %}{{ k }}{% if k %}{{ m(k - 1) }}{% endif %}{% endmacro %}{{ m(20) }}
{% macro m(a) %}{{ a, varargs, kwargs }}{% endmacro %}{{ m(1, 2, x=3) }}{{ m() }}
{% macro m() %}{{ a }}{{ x }}{% set a = 3 %}{% endmacro %}{% set a = 1 %}{% for x in n %}{{ m() }}{% endfor %}
{% macro m() %}{{ later() }}{% endmacro %}{% macro later() %}l{% endmacro %}{% set f = m %}{{ f() }}
{% macro m(a) %}{% macro inner() %}{{ a }}{% endmacro %}{{ inner() }}{% endmacro %}{{ m(1) ~ m(2) }}
{% macro m() %}<{{ caller(1) }}>{% endmacro %}{% call(a) m() %}{{ a, n }}{% endcall %}
{% set g = n | select %}{{ g | first }}{{ g | list }}{{ g | list }}
"""),
]

FAILING_EXPRESSIONS = (
    r"""
nothing.a; nothing[0]; nothing[1:]; nothing(); nothing + 'a'; nothing < 1; nothing | int; nothing | tojson
'a' + 1; 'a' + none; n + 'a'; 1 < 'a'; 1 / 0; 1 % 0; 1.0 // 0; -'a'; 1 in 'a'; 1 in none; [] in d; {[]: 1}
none | length; none | list; 1 | first; n | items | list; n | select | length; n | select | tojson; n[::0]
n.append(1); n.pop(); d.update({}); s.missing(); s.split(''); s.index('?'); ''.join(n); s.strip(1); s()
'%s %s' % 1; 'a' % 1; '%d' % 'a'; '{'.format(); '{}'.format(); [1, 'a'] | sort; range(1, 2, 0); range(10 ** 6)
s | missing; s is missing; s | trim(1, 2); s | trim(what=1); s | replace('a'); namespace(_a=1); tools[1:]
1 +; (1; [1; {1}; 'a; 1 2; a.; a |; ?; '\x4'; a[1:2:3:4]; raise_exception('no')
""".strip()
    .replace("\n", "; ")
    .split("; ")
)

FAILING_TEMPLATES = lines(r"""
{% if 1 %}
{% endif %}
{% for x in n %}{% endif %}
{% for x in 1 %}{% endfor %}
{% for a, b in [[1]] %}{% endfor %}
{% break %}
{% for x in n %}{% macro m() %}{% break %}{% endmacro %}{% endfor %}
{% set d.x = 1 %}
{% set none = 1 %}
{% do n %}
{% include 'other' %}
{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}
{% macro m(a) %}{% endmacro %}{{ m(1, a=2) }}
{% macro m(a=1, b) %}{% endmacro %}
{% if 1 %}{{ 1 | missing }}{% endif %}
{% raw %}a
{# a
{{ 1
""")

WORKING = ["{{ " + expression + " }}" for expression in EXPRESSIONS] + TEMPLATES
FAILING = ["{{ " + expression + " }}" for expression in FAILING_EXPRESSIONS] + FAILING_TEMPLATES
