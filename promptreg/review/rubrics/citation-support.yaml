name: citation-support
version: 1
description: For answers that cite the case's documents. Asks whether the documents say what they are cited for.
decides: supported
criteria:
  - name: supported
    type: pass_fail
    question: >-
      Does each cited document state or plainly imply the claim that it is cited for? Fail it if a cited document
      contradicts its claim, is only on the same topic, or is not among the documents, and if nothing is cited.
      Use the documents alone, not what you know.
