// Writes Go's own profiles of itself into the current folder.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte
var sink []byte

//go:noinline
func keepBlocks() {
	for i := 0; i < 1024; i++ {
		kept = append(kept, make([]byte, 32<<10))
	}
}

//go:noinline
func dropBlocks() {
	for i := 0; i < 8192; i++ {
		sink = make([]byte, 16<<10)
	}
}

func write(profile, path string, debug int) {
	file, err := os.Create(path)
	if err == nil {
		err = pprof.Lookup(profile).WriteTo(file, debug)
	}
	if err != nil {
		panic(err)
	}
	file.Close()
}

func main() {
	keepBlocks()
	dropBlocks()
	runtime.GC()
	write("heap", "heap.pb.gz", 0)
	write("heap", "heap.txt", 1)
	write("goroutine", "goroutine.pb.gz", 0)
	write("goroutine", "goroutine.txt", 1)
}
