"""What a prior answers beside repair: completions, samples and scores."""
