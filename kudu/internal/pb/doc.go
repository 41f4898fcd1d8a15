// Package pb holds the messages of Kudu's protocol, cut down to the fields that this client uses.
// Only field numbers and wire types have to agree with Kudu's own definitions.
package pb

// Generating needs protoc, from Debian's protobuf-compiler or Homebrew's protobuf.
//go:generate go build -o protoc-gen-go google.golang.org/protobuf/cmd/protoc-gen-go
//go:generate protoc --plugin=./protoc-gen-go -I ../../.. --go_out=../../.. --go_opt=paths=source_relative kudu/internal/pb/common.proto kudu/internal/pb/rpc.proto kudu/internal/pb/master.proto kudu/internal/pb/tserver.proto
//go:generate rm protoc-gen-go
