// Says "ready", and waits until stdin ends. With cgo, os/user links it to libc.
package main

import (
	"fmt"
	"io"
	"os"
	_ "os/user"
)

func main() {
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
}
