"""Inputs for the general programs, made from a seed, and instruction counts from Valgrind."""
import hashlib
import os
import pathlib
import random
import re
import subprocess

HERE = pathlib.Path(__file__).parent
# The same code must run natively and under Valgrind, which hides AVX-512, and counts each byte of a repeated string
# instruction where the CPU's counters count it once.
SAME_STRING_ROUTINES = ["hwcaps=-AVX512F,-AVX512VL", f"x86_rep_movsb_threshold={1 << 46}",
                        f"x86_rep_stosb_threshold={1 << 46}"]
ENVIRONMENT = {"GLIBC_TUNABLES": ":".join(f"glibc.cpu.{tunable}" for tunable in SAME_STRING_ROUTINES),
               "PATH": "/usr/bin:/bin", "OPENBLAS_NUM_THREADS": "1", "OPENBLAS_CORETYPE": "Haswell",
               "OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": "2", "PYTHONHASHSEED": "1", "PERL_HASH_SEED": "1"}


def write_text(path, megabytes):
    """Words whose frequencies fall off as in a natural language."""
    generator = random.Random(1)
    words = ["".join(generator.choices("etaoinshrdlucmfwyp", k=generator.randint(2, 10))) for _ in range(30000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    with path.open("w") as file:
        while file.tell() < megabytes * 1e6:
            file.write(" ".join(generator.choices(words, weights, k=100000)) + "\n")


def write_c_source(path, functions):
    generator = random.Random(1)

    def expression(depth):
        if not depth:
            return generator.choice(["x", "y", "i", "p[i]", "q[i & 7]", str(generator.randint(1, 99))])
        return f"({expression(depth - 1)} {generator.choice('+-*^&|')} {expression(generator.randrange(depth))})"

    def statement(number):
        return generator.choice([
            f"for (int i = 0; i < n; i++) p[i] += {expression(3)};",
            f"if ({expression(2)} > y) x = {expression(3)}; else y = {expression(2)};",
            f"switch (x & 3) {{ case 0: y += {expression(2)}; break; case 1: q[i] = {expression(2)}; }}",
            f"while (x > {expression(1)} && i < n) x -= q[i++];",
            f"y += f{generator.randint(0, number)}(q, p, n - 1, {expression(1)}, x);"])

    with path.open("w") as file:
        for number in range(functions):
            body = "\n".join(statement(number) for _ in range(10))
            file.write(f"int f{number}(int *p, int *q, int n, int x, int y)\n"
                       f"{{ int i = 0; if (n < 1) return x;\n{body}\nreturn x + y; }}\n")


def general_programs(directory):
    """Each one's name and command."""
    def made(name, write, size):
        path = directory / f"{size}-{name}"
        if not path.exists():
            write(path.with_suffix(".part"), size)
            path.with_suffix(".part").rename(path)
        return path

    return {"gzip": lambda: ["gzip", "-c", made("words.txt", write_text, 60)],
            "xz": lambda: ["xz", "-T1", "-c", made("words.txt", write_text, 4)],
            "python": lambda: ["python3", HERE / "words.py"],
            "perl": lambda: ["perl", HERE / "words.pl"],
            "C compile": lambda: ["gcc", "-O2", "-S", "-o", "-", made("source.c", write_c_source, 120)]}


def count_instructions(command, directory):
    """Of the command and its children. The count is kept until the environment or a named file changes."""
    words = [str(word) for word in command]
    files = [subprocess.check_output(["which", words[0]], env=ENVIRONMENT, text=True).strip(), *words[1:]]
    stamp = repr((words, ENVIRONMENT, [os.path.getmtime(file) for file in files if os.path.isfile(file)]))
    kept = directory / f"instructions-{hashlib.sha256(stamp.encode()).hexdigest()[:16]}"
    if not kept.exists():
        log = subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes",
                              "--cachegrind-out-file=/dev/null", *words], env=ENVIRONMENT, check=True,
                             stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True).stderr
        kept.write_text(str(sum(int(count.replace(",", "")) for count in re.findall(r"I +refs: +([\d,]+)", log))))
    return int(kept.read_text())
