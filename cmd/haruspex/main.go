// Command haruspex tries what a Kubernetes cluster promises, and signs what it saw.
package main

import (
	"github.com/haruspex/haruspex/framework/cli"
	_ "github.com/haruspex/haruspex/suites"
)

func main() { cli.Main() }
