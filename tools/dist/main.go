// Command dist packs built binaries into release archives and an OCI image. mk/dist.mk runs it.
package main

import (
	"flag"
	"log"
	"os"
	"path/filepath"
	"time"
)

// release describes what to pack. The binaries are in out/build/OS/ARCH.
type release struct {
	version, out string
	// time stamps every file, so that packing twice gives the same bytes.
	time time.Time
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "the version")
	flag.StringVar(&r.out, "out", "", "the folder to write to")
	seconds := flag.Int64("time", 0, "the time of every file, in seconds since 1970")
	source := flag.String("source", "", "the checkout, for archives")
	name := flag.String("name", "", "the image's name and tag")
	flag.Parse()
	r.time = time.Unix(*seconds, 0).UTC()

	log.SetFlags(0)
	var err error
	switch args := flag.Args(); {
	case len(args) > 1 && args[0] == "archives":
		err = r.writeArchives(os.DirFS(*source), args[1:])
	case len(args) == 2 && args[0] == "image":
		err = r.writeImage(*name, args[1])
	default:
		log.Fatal("usage: dist FLAGS archives OS/ARCH... | dist FLAGS image linux/ARCH")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (r release) binary(platform string) ([]byte, error) {
	return os.ReadFile(filepath.Join(r.out, "build", platform, "kongrant"))
}

func (r release) write(name string, data []byte) error {
	path := filepath.Join(r.out, name)
	log.Println(path)
	return os.WriteFile(path, data, 0o644)
}
