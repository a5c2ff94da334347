"""The data and scores of the papers' other tasks: VisualCOMET, VCR and VATEX."""
