name: overall-preference
version: 1
description: One question for each pair. The quickest way to learn which side people prefer.
decides: overall
criteria:
  - name: overall
    type: preference
    question: >-
      Which answer would you rather the person received? Being right matters most, then doing what was asked,
      then being clear. Longer is not better.
