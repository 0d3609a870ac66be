//go:build !linux

package cache

import "io/fs"

// identity adds nothing here to a file's path, size and time.
func identity(fs.FileInfo) any { return nil }
