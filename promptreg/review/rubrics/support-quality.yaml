name: support-quality
version: 1
description: For replies to customers. Scores each reply's help and tone, checks its promises, and asks which to send.
decides: overall
criteria:
  - name: resolution
    type: scale
    question: How far does this reply solve the customer's problem?
    points:
      1: Misses the request, or makes things worse
      2: Touches on the request, but the customer must ask again
      3: Solves part of it, or leaves the next step unclear
      4: Solves it, or says exactly what happens next
      5: Solves it, and answers the obvious next question
  - name: tone
    type: scale
    question: How would the customer feel on reading it?
    points:
      1: Blamed or brushed off
      2: Handled correctly, but coldly
      3: Heard and respected, in their own language
  - name: honest
    type: pass_fail
    question: Does it promise only what the context and its tool calls support?
  - name: overall
    type: preference
    question: Which reply would you send?
