name: factuality
version: 1
description: For questions that have a reference answer. Judges the facts and ignores the style.
decides: correct
criteria:
  - name: correct
    type: pass_fail
    question: >-
      Does it agree with the reference? Fail it if it contradicts the reference, or gives no answer where the
      reference gives one. Other wording is fine.
  - name: coverage
    type: scale
    question: How much of the reference does it cover?
    points:
      1: It misses the main point
      2: It has the main point, and omits something that matters
      3: It has everything that matters
  - name: nothing-invented
    type: pass_fail
    question: Is every name, number, date and quotation in it backed by the reference, the context or the input?
