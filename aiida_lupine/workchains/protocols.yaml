benchmark:
  default:
    description: >-
      The preprint's protocol. Its shears of 3% and 6% are large, so the small-strain C44 is given beside each value.
    task:
      kind: elastic
      fmax: 0.005
      normal_strains: [0.005, 0.01]
      shear_strains: [0.03, 0.06]
      small_shear: 0.01
      features: true
      relax_ions: false
    analysis:
      bootstrap_seed: 0
      equivalence_margin_gpa: 1.0
    compounds:
      most_atoms: 0           # of those that the deployable arm learns from; 4 for all
    repeatability:
      elements: [Ca, Cu, Fe, Cr]
      seeds: [1, 2, 3]

screen:
  default:
    description: >-
      Training cells from every subsystem, corners pinned by constraint, and the richest relaxation model that
      leave-one-out prefers.
    stability:
      dft_reference: true     # false: no verdicts, and a candidate survives where drive + sigma is negative
    system:
      lattice: null           # bcc or fcc; by default the one that is lower in the middle of the search region
      lattice_constant: null  # A; by default the elements' mean
      repeats: 3              # conventional cells per edge
      cutoffs: null           # A, for pairs and triplets; by default 6.0 and 4.5 on bcc at 3.30 A, scaled
    design:
      interior: false
      bounds: {}              # element: [lowest, highest] fraction in the training cells
      labels: null            # by default labels_per_parameter each, and at least 150
      labels_per_parameter: 5.677
      calibration: 120        # held-out cells, for sigma
      relaxations: null       # by default five per term, and at least 60
      checks: 150
      pin_corners: true
      relaxation_terms: triples
    relaxation:
      fmax: 0.02
      phase_fmax: 0.002
    generator:
      count: 240
      reward: conservative    # or drive
      bounds: {}
      min_elements: 2
      max_elements: null
    ladder:
      candidates: 12          # the best survivors, which are relaxed
      decorations: 4
      gated: true             # only those that pass the first rung go higher
      ordered_hull: 12        # how many of the best go to each higher rung
      ordering: 12
      elastic: 2
      temperatures: [100, 4000]
      sweeps: 200
  note:
    description: >-
      The lab note's: interior training compositions, free corners and a one-parameter relaxation model. It shows the
      false positives at the corners, and their rejection.
    stability:
      dft_reference: false
    design:
      interior: true
      relaxations: 260
      pin_corners: false
      relaxation_terms: misfit
    ladder:
      ordered_hull: 0
      ordering: 0
      elastic: 0
  quick:
    description: A first try, with a fifth of the relaxations and a larger sigma.
    design:
      labels_per_parameter: 2.5
      calibration: 40
      relaxations: 60
      checks: 30
    ladder:
      candidates: 3
      decorations: 2
      ordered_hull: 0
      ordering: 0
      elastic: 0

elastic:
  default:
    description: Cell and ions relaxed tightly, strains of at most 1%, and the ions relaxed under each strain.
    task:
      kind: elastic
      fmax: 0.0005
      normal_strains: [0.005, 0.01]
      shear_strains: [0.005, 0.01]
      relax_ions: true
      any_crystal: true
  clamped:
    description: The ions follow the cell under strain. This overestimates some constants; Si's C44 nearly doubles.
    task:
      relax_ions: false

refine:
  default:
    description: Three rounds, each of which relaxes the 60 compositions that teach most.
    learning:
      rounds: 3
      batch: 60
      target_sigma: null      # meV/atom; stop once 95% of the search region is below it
      seed: 0

dft:
  default:
    description: The meshes and smearing of aiida-quantumespresso's `balanced` protocol, and a coarser mesh for insulators.
    settings:
      budget: 4               # compounds and elements, for a verdict
      metal_spacing: 0.15     # 1/A between k-points
      insulator_spacing: 0.25
      smearing: 0.02          # Ry
      strain: 0.0075
      most_steps: 12
      spin_orders: 3          # antiparallel ones, where the elements may prefer them
      parameters: {}          # for pw.x, by namelist
  quick:
    description: Coarse meshes, to try a set-up. A metal's constants can be off by tens of GPa.
    settings:
      metal_spacing: 0.35
      insulator_spacing: 0.45
