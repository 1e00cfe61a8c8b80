package image

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
)

// ErrDamaged means that an archive is missing, or no longer has the digest that names it.
var ErrDamaged = errors.New("its stored file is damaged")

// Verify reads an archive to its end.
// An error other than ErrDamaged, such as one of the network, leaves the question open.
func (f Files) Verify(ctx context.Context, digest string) error {
	file, err := f.Open(digest)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s is missing", ErrDamaged, digest)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, interruptible{ctx, file})
	if errors.Is(err, syscall.EIO) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err != nil {
		return err
	}
	return compareDigest(digest, hex.EncodeToString(sum.Sum(nil)))
}

func compareDigest(digest, actual string) error {
	if actual != digest {
		return fmt.Errorf("%w: %s has other content than it was given", ErrDamaged, digest)
	}
	return nil
}

type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.from.Read(p)
}
