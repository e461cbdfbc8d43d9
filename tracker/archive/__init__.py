"""Many clips, on all cores or on a cluster, with reruns that skip what is finished."""
