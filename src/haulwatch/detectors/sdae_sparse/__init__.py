"""The `sdae_sparse` detector finds trips whose manner of driving is unlike that of normal trips."""
