package cli_test

import "github.com/haruspex/haruspex/framework/cli"

// This is all of func main. The binary has every command, and the claims that its packages have declared.
func ExampleMain() {
	cli.Main()
}
