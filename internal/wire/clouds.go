package wire

import "caravan/internal/plugin"

// CloudQuestion names what a check of a cloud should find.
type CloudQuestion struct {
	Image   string `json:"image,omitempty" maxLength:"255"`
	Network string `json:"network,omitempty" maxLength:"255"`
}

// CloudReport is what was found in a cloud.
type CloudReport struct {
	Name string `json:"name"`
	// Status is the worst of the checks'.
	Status string         `json:"status"`
	Checks []plugin.Check `json:"checks"`
	Strays []Stray        `json:"strays,omitempty"`
}

// Stray is something in a cloud that has Caravan's marks, and that no cluster owns.
type Stray struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
	Name string `json:"name"`
}
