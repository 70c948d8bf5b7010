"""The lexicon: the linker, corrected by labelled documents. Nothing here needs torch.

1. The candidate spans are all that the linker considered, every short phrase, the text's short and
   long forms, the labelled names, and the network's spans. The index finds each one's nearest name.
2. A logistic regression adjusts the linker's log odds. Its features come from the linker, the index
   and the labelled texts: how often this name, node or branch was a mention, and how often each
   word at the span's edges was in one. A training text's features leave out that text's counts.
3. A second regression scores each span in the context of its repeats, its long form and the spans
   that overlap it. In a blend it uses the network's scores too, and is fitted on held-out texts.
4. Ids come from the index, which includes the labelled names, or from the linker where that is
   more confident.
"""
