package wire

// Attributes lists the search attributes that a namespace must have.
func Attributes() []string {
	return []string{AttributeProject, AttributeCluster, AttributePlugin, AttributeStatus}
}
