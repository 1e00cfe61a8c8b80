// Command caravan-agent runs on each node of a cluster.
package main

import (
	"os"

	"caravan/agent"
)

func main() { os.Exit(agent.Main(os.Args[1:])) }
