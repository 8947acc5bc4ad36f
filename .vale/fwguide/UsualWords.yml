# Words that readers do not know in our sense, and what the frameworks' documentation says instead.
extends: substitution
message: "Write %s instead of '%s'."
level: error
ignorecase: true
swap:
  (?<!job )listings?: example or code
  (?<!search )engines?: framework, backend or inference server
  (?<!fine-)(?:un)?tun(?:e|es|ed|ing): fine-tune, or optimise for speed
  proofs?: numerical check
  prove[dn]: checked
  routes?: export path
  leav(?:e|es|ing) Python: export
  as recorded: saved result
  too close to (?:call|tell apart): inconclusive
  level with: about the same speed as
  mend(?:s|ed|ing)?: fix
  slips?: mistake
  laps(?:e|es|ed): go out of date
  (?<![\[|])traps?: difference or mistake
  rotary positions: rotary position embeddings (RoPE)
  reading (?:a|the) prompt: prefill
  tokens in a row: sequence length
  the experiment: the chapter's or the benchmark's name
