"""Compares pftop's idea of a CPython's structures with that CPython's own headers."""
import pathlib
import subprocess

ROOT = pathlib.Path(__file__).parents[2]

MEMBERS = {
    "first_interpreter": "_PyRuntimeState, interpreters.head", "next_interpreter": "PyInterpreterState, next",
    "first_thread": "PyInterpreterState, threads.head", "next_thread": "PyThreadState, next",
    "thread_id": "PyThreadState, native_thread_id", "caller": "_PyInterpreterFrame, previous",
    "owner": "_PyInterpreterFrame, owner", "locals": "_PyInterpreterFrame, localsplus", "type": "PyObject, ob_type",
    "size": "PyVarObject, ob_size", "file": "PyCodeObject, co_filename", "name": "PyCodeObject, co_qualname",
    "line_table": "PyCodeObject, co_linetable", "first_line": "PyCodeObject, co_firstlineno",
    "bytecode": "PyCodeObject, co_code_adaptive", "bytes": "PyBytesObject, ob_sval",
    "text_length": "PyASCIIObject, length", "text_state": "PyASCIIObject, state",
}

SOURCE = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif
#include "collectors/python/layouts.c"
#define SAME(ours, theirs) printf("%s %d %d\\n", #ours, (int)(ours), (int)(theirs))
#define AT(member, ...) SAME(layout.member, offsetof(__VA_ARGS__))
void compare(void)
{
    struct python_layout layout;
    PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};

    SAME(python_layout_of(Py_Version, (void *)&_PyRuntime, &layout), 1);
    MEMBERS
    SAME(layout.ascii_text, sizeof(PyASCIIObject));
    SAME(layout.ascii_text + (layout.is_entry ? 24 : 16), sizeof(PyCompactUnicodeObject));
    SAME(25 << layout.text_kind_bit, *(unsigned *)&text.state);
    SAME(layout.size + 32, offsetof(PyFunctionObject, func_code));
#if PY_MINOR_VERSION == 11
    AT(is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION <= 12
    AT(c_frame, PyThreadState, cframe);
    AT(current_frame, _PyCFrame, current_frame);
    AT(current_frame + 8, _PyCFrame, previous);
    AT(code, _PyInterpreterFrame, f_code);
    AT(instruction, _PyInterpreterFrame, prev_instr);
#else
    AT(current_frame, PyThreadState, current_frame);
    AT(code, _PyInterpreterFrame, f_executable);
    AT(instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 14 && defined Py_GIL_DISABLED
    AT(bytecode_copy, _PyInterpreterFrame, tlbc_index);
    AT(bytecode_copies, PyCodeObject, co_tlbc);
#endif
    fflush(stdout);
}
"""


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def differences(python, directory):
    include = output_of(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))").strip()
    source = SOURCE.replace("MEMBERS", "".join(f"AT({ours}, {theirs});" for ours, theirs in MEMBERS.items()))
    library = directory / "layout.so"
    output_of("gcc", "-w", "-shared", "-fPIC", f"-I{include}", f"-I{ROOT}", "-xc", "-", "-o", library, input=source)
    lines = output_of(python, "-c", "import ctypes, sys; ctypes.PyDLL(sys.argv[1]).compare()", library).splitlines()
    assert len(lines) > len(MEMBERS)
    return [line for line in lines if line.split()[-2] != line.split()[-1]]
