package child

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Port is a loopback TCP port set aside for a server, which may stop and start on it many times.
// While no server listens, connections to it are refused.
type Port struct {
	number int
	socket *os.File
}

// ReservePort holds a free port with a socket that is bound but does not listen. Linux then hands
// the port to nobody else, yet lets a server that sets SO_REUSEADDR (Go's do) or SO_REUSEPORT bind
// it by number. Other systems would refuse that server, so there the port is only found free.
func ReservePort() (*Port, error) {
	syscall.ForkLock.RLock()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, fmt.Errorf("reserving a loopback port: %w", err)
	}
	port := &Port{socket: os.NewFile(uintptr(fd), "reserved port")}
	if port.number, err = bindShared(fd); err != nil {
		port.Release()
		return nil, fmt.Errorf("reserving a loopback port: %w", err)
	}
	if runtime.GOOS != "linux" {
		port.Release()
	}
	return port, nil
}

// bindShared allows sharing only after binding, so that the kernel picks a port nobody else holds.
func bindShared(fd int) (int, error) {
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, err
	}
	address, err := unix.Getsockname(fd)
	if err != nil {
		return 0, err
	}
	return address.(*unix.SockaddrInet4).Port, errors.Join(
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1))
}

// Number returns the port number.
func (p *Port) Number() int { return p.number }

// Address returns "127.0.0.1:PORT".
func (p *Port) Address() string { return fmt.Sprintf("127.0.0.1:%d", p.number) }

// Release ends the reservation. So does the garbage collector, so keep the Port while it is needed.
func (p *Port) Release() { _ = p.socket.Close() }
