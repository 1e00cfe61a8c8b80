// Command caravan is Caravan's command line.
package main

import (
	"os"

	"caravan/starter"
)

func main() { os.Exit(starter.Main(os.Args[1:])) }
