package proc

import "syscall"

// HoldForks keeps this process from starting others until release is called. It is for writing a program: a child that is forked
// meanwhile has the file open too for a moment, in which Linux refuses to run it with "text file busy". Holds must not be nested.
func HoldForks() (release func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}
