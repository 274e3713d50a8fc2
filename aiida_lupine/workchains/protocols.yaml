benchmark:
  default:
    description: >-
      The preprint's protocol. Its shears of 3% and 6% are large, so the small-strain C44 is given beside each value.
    task:
      fmax: 0.005
      normal_strains: [0.005, 0.01]
      shear_strains: [0.03, 0.06]
      small_shear: 0.01
      relax_ions: false
    analysis:
      bootstrap_seed: 0
      equivalence_margin_gpa: 1.0
    repeatability:
      elements: [Ca, Cu, Fe, Cr]
      seeds: [1, 2, 3]
