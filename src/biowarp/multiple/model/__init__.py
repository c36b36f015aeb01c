"""The learned model that turns residues, in their context, into the sites of a pair HMM."""
