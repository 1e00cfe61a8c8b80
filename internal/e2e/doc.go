// Package e2e tests the programs in bin/ as a user runs them: real Temporal, agents and workloads. Run it with make test.
package e2e
