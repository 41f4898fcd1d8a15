package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kudugateway/kudu-gateway/internal/local/child"
	"github.com/kudugateway/kudu-gateway/internal/local/maven"
)

// A jvmWriter runs peers.Main of a Maven project in this directory. Each case keeps one JVM for all its runs, so that it stays warm.
type jvmWriter interface {
	writer
	project() string
}

func missingJavaTool() string {
	for _, tool := range []string{"java", "javac", "mvn"} {
		if _, err := exec.LookPath(tool); err != nil {
			return tool
		}
	}
	return ""
}

// buildPeers builds only the projects of these cases, since Flink and Spark are large to fetch.
func (r *rig) buildPeers(ctx context.Context, cases []benchCase) error {
	for _, c := range cases {
		w, needed := c.writer.(jvmWriter)
		if !needed || r.built[w.project()] != "" {
			continue
		}
		r.log.Printf("Building bench/%s with Maven", w.project())
		root, err := outputOf(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))
		dir := filepath.Join(root, "bench", w.project())
		if err == nil {
			err = maven.Run(ctx, dir, "compile")
		}
		if err != nil {
			return fmt.Errorf("building the peer of %s, which --only can leave out: %w", c.name, err)
		}
		r.built[w.project()] = filepath.Join(dir, "target")
	}
	return nil
}

// jvm speaks the line protocol of Main.java.
type jvm struct {
	process  *child.Process
	commands io.Writer
	pipe     *os.File
	answers  *bufio.Reader
	logFile  string
}

// jvmOf returns the case's JVM, which it starts the first time. The parallel collector is the one for throughput.
func (r *rig) jvmOf(t trial, flags []string, arguments ...string) (*jvm, error) {
	if machine := r.jvms[t.name]; machine != nil {
		return machine, nil
	}
	target := r.built[t.writer.(jvmWriter).project()]
	classPath := filepath.Join(target, "classes") + string(os.PathListSeparator) + filepath.Join(target, "lib", "*")
	cmd := exec.Command("java", slices.Concat(flags, []string{"-XX:+UseParallelGC", "-Djava.io.tmpdir=.", "-cp", classPath, "peers.Main"}, arguments)...)
	cmd.Dir, cmd.Env = r.scratch, append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1") // or Spark looks for an outside address
	log, err := os.Create(filepath.Join(r.scratch, t.name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	pipe, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr = stdout, log
	machine := &jvm{pipe: pipe, answers: bufio.NewReader(pipe), logFile: log.Name()}
	if machine.commands, err = cmd.StdinPipe(); err == nil {
		machine.process, err = child.Start(cmd)
	}
	if err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	r.jvms[t.name] = machine
	return machine, nil
}

// ask returns at least one duration: that of the command itself.
func (j *jvm) ask(command string) ([]time.Duration, error) {
	_, _ = fmt.Fprintln(j.commands, command) // if the JVM has ended, the read says why
	line, err := j.answers.ReadString('\n')
	if err != nil {
		log, _ := os.ReadFile(j.logFile)
		return nil, fmt.Errorf("the JVM ended: %w; its log ends:\n%s", err, log[max(0, len(log)-4096):])
	}
	var durations []time.Duration
	for field := range strings.SplitSeq(strings.TrimSpace(line), " ") {
		nanoseconds, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the JVM answered %.200q", line)
		}
		durations = append(durations, time.Duration(nanoseconds))
	}
	return durations, nil
}

func (j *jvm) close() error { return errors.Join(j.process.Kill(), j.pipe.Close()) }
