package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// askHydra returns the job's name, which MPICH's launcher tells only over its socket, in version 1 of
// the PMI protocol. Hydra takes a process that ends without "finalize" for failed, and hangs up after it.
func askHydra(ctx context.Context, fd int, patience time.Duration) (string, error) {
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return "", fmt.Errorf("PMI_FD: %w", err)
	}
	file := os.NewFile(uintptr(duplicate), "PMI_FD")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })

	name, replies := "", bufio.NewReader(conn)
	for _, exchange := range [][2]string{
		{"cmd=init pmi_version=1 pmi_subversion=1", "cmd=response_to_init"},
		{"cmd=get_my_kvsname", "cmd=my_kvsname"},
		{"cmd=finalize", "cmd=finalize_ack"},
	} {
		if _, err := io.WriteString(conn, exchange[0]+"\n"); err != nil {
			return "", err
		}
		reply, err := replies.ReadSlice('\n')
		if err != nil {
			return "", err
		}
		fields := strings.Fields(string(reply))
		if !slices.Contains(fields, exchange[1]) {
			return "", fmt.Errorf("it answered %.100q to %q", reply, exchange[0])
		}
		for _, field := range fields {
			if value, ok := strings.CutPrefix(field, "kvsname="); ok {
				name = value
			}
		}
	}
	if name == "" {
		return "", errors.New("it gave no name")
	}
	return name, nil
}
