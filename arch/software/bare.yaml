description: no costs and no optimisations, but for the keys that are given
