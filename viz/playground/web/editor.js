// The two editors, on CodeMirror. Either can underline an error at its place.

const { Decoration, EditorState, EditorView, StateEffect, StateField, keymap } = CodeMirror;

const setFault = StateEffect.define();
const faultField = StateField.define({
  create: () => Decoration.none,
  update: (marks, { effects, changes }) =>
    effects.find((effect) => effect.is(setFault))?.value ?? marks.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

const pythonEditing = (run) => [
  keymap.of([{ key: "Mod-Enter", run }, { key: "Shift-Enter", run }, CodeMirror.indentWithTab]),
  CodeMirror.lineNumbers(),
  CodeMirror.pythonLanguage,
  CodeMirror.indentUnit.of("    "),
  CodeMirror.indentOnInput(),
  CodeMirror.syntaxHighlighting(CodeMirror.classHighlighter),
];

const formulaEditing = () => [
  EditorView.lineWrapping,
  CodeMirror.placeholder("Type a formula, such as (x + y) * z"),
];

class Editor {
  // `onedit` is called with the text when the reader changes it.
  constructor(parent, label, describedBy, extensions, onedit) {
    this.extensions = [
      extensions,
      faultField,
      CodeMirror.history(),
      CodeMirror.bracketMatching(),
      keymap.of([...CodeMirror.defaultKeymap, ...CodeMirror.historyKeymap]),
      EditorView.contentAttributes.of({ "aria-label": label, "aria-describedby": describedBy }),
      EditorView.updateListener.of(
        ({ docChanged }) => docChanged && !this.quiet && onedit(this.text),
      ),
    ];
    this.view = new EditorView({
      parent,
      state: EditorState.create({ extensions: this.extensions }),
    });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  set text(insert) {
    if (insert === this.text) return;
    this.quiet = true;
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
    this.quiet = false;
    this.underline();
  }

  // `place` counts characters as Python does, where JavaScript counts 𝑥 as two. With none, the
  // underline goes.
  underline(place) {
    const letters = [...this.text];
    this.mark(...(place ?? []).map((at) => letters.slice(0, at).join("").length));
  }

  underlineLine(number) {
    const { doc } = this.view.state;
    if (!(Number.isInteger(number) && number >= 1)) return this.mark();
    const { from, to, text } = doc.line(Math.min(number, doc.lines));
    this.mark(to - text.trimStart().length, to);
    this.view.dispatch({ effects: EditorView.scrollIntoView(from, { y: "center" }) });
  }

  mark(from, to) {
    const marks = from < to ? [Decoration.mark({ class: "fault" }).range(from, to)] : [];
    this.view.dispatch({ effects: setFault.of(Decoration.set(marks)) });
  }
}
