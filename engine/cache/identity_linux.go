package cache

import (
	"io/fs"
	"syscall"
)

// identity tells apart files that a reproducible build or `cp -p` gave one size and time.
func identity(info fs.FileInfo) any {
	stat := info.Sys().(*syscall.Stat_t)
	return []any{stat.Ino, stat.Ctim.Nano()}
}
