one: 1
zero: 0
half: 0.5
million: 1000000
huge: 1e21
tiny: 0.00000012
text: hello
blank: ""
on_: true
off_: false
list: [a, 2, null, true, [x], {k: v}]
words: [pear, apple, fig, apple]
map: {b: 2, a: 1, nested: {deep: {leaf: x}}}
none: {}
template: "{{ .Release.Name }}-{{ .Values.absent }}"
awkward:
  a10: "yes"
  a2: "1:30"
  _x: "2001-01-01"
  B: "line\nbreak\n"
  c: "trailing \n space"
  d: "<tag> & 'single' \"double\" \\ \t \u00e9 \U0001F600 \u2028 \x01"
  e: "a very long line of ordinary words that goes on and on until it is well past the eightieth column of the page"
  f: ["", " ", "-", "- a", "null", "~", "0x1F", "1e3", "010", "a: b", "a #b", "@a", "*a", "{a}"]
  g: [[], {}, [[1, 2], [3]], 1.5, 12345678901234]
tables:
  title: "x\"y\n\u0001"
  "spaced key": 1.5
  big: 1e21
  mixed: [1, a, [2], {x: 1, z: {q: 1}}]
  empty: []
  rows: [{a: 1, inner: {b: 2}}, {a: 2, more: [{c: 3}]}]
  sub: {flag: true, deep: {v: 1000000}, hollow: {}}
