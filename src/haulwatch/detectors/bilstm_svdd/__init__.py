"""The `bilstm_svdd` detector finds fixes that do not fit the fixes around them."""
