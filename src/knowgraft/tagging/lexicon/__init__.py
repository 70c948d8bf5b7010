"""The linker, corrected by labelled documents. Nothing here needs torch.

1. The shortlist has all that the linker considered, every short phrase, the text's short and long
   forms, the labelled names, and the network's spans. The index says how near each is to a name.
2. A logistic regression moves the linker's log-odds. Its clues are the linker's and the index's,
   and counts from the labelled texts: how often this name, node or branch was a mention, and each
   word at its edges part of one. A training text is judged by the counts of the others.
3. A second regression weighs each span beside its repeats, its long form and the spans that
   overlap it. In a blend it weighs the network's opinion too, and is fitted on held-out texts.
4. Ids come from the index, which also knows the labelled names, or from the linker where that is
   much surer.
"""
