# The two fixes that the game day of ../plain prints.
resources: [../plain, budget.yaml]
patches: [{path: prestop.yaml}]
