package e2e

func reactorAccess() map[string]access { return nil }
