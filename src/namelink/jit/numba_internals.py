"""Every use of Numba's private interfaces. Review this module when upgrading Numba.

The overrides under "Compiler tuning" and `KernelCache.load_overload` only save time. Each can be
deleted by itself, and `benchmarks/compile_ablation.py` measures what each one saves.
"""

import hashlib
import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, compiler, event, serialize, typed_passes
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import register_pass
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from namelink.jit.cache_files import read_cache_file, write_cache_file

# No `fastmath`: with it, new code and the same code from the cache round differently.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INT64 = ir.IntType(64)
SLOT_WORDS = 3  # per field of an `Arrays`: an address or an integer, then up to two dimensions


# Dispatchers


class KernelDispatcher(CPUDispatcher):
    """The dispatcher of a function that Python calls. It releases the GIL and caches on disk."""

    def __init__(self, function: Callable[..., Any]) -> None:
        options = {"nopython": True, "nogil": True, **_OPTIONS}
        super().__init__(function, targetoptions=options, pipeline_class=KernelCompiler)
        self._internal_type = register_internal(function, refcounted=True)
        try:
            self._cache = KernelCache(function)
        except RuntimeError:  # no cache directory is writable
            self.has_disk_cache = False
        else:
            self.has_disk_cache = True

    @property
    def _numba_type_(self) -> Any:
        """Let other kernels call this one as an internal function, which compiles faster."""
        return self._internal_type

    def is_compiled(self) -> bool:
        """Check whether any signature is loaded in this process or cached on disk."""
        return bool(self.signatures) or (self.has_disk_cache and self._cache.has_entries())

    def compile_to_address(self, argument_types: tuple[Any, ...]) -> tuple[int, Any]:
        """Compile or load an overload, and return its native entry point and its signature."""
        self.compile(argument_types)
        result = self.overloads[argument_types]
        address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        return address, result.signature


def register_internal(function: Callable[..., Any], *, refcounted: bool) -> Any:
    """Make `function` callable from kernels, and return its Numba type.

    Unlike `register_jitable`, this compiles it once for all callers, whatever their options.
    """

    @cache
    def get_dispatcher() -> Any:
        options = {"no_cpython_wrapper": True, "_nrt": refcounted, **_OPTIONS}
        return njit(pipeline_class=InternalCompiler, **options)(function)

    class Template(AbstractTemplate):
        key = function

        def generic(self, argument_types: Any, keyword_types: Any) -> Any:
            widened_types = tuple(map(_widen_type, argument_types))
            dispatcher_type = types.Dispatcher(get_dispatcher())
            return dispatcher_type.get_call_type(self.context, widened_types, keyword_types)

        def get_impl_key(self, signature: Any) -> Any:
            return types.Dispatcher(get_dispatcher()).get_overload(signature)

    function_type = types.Function(Template)
    infer_global(function, function_type)
    return function_type


def _widen_type(argument_type: Any) -> Any:
    """Map literals and narrow integers to one type, so that they share a specialisation."""
    base_type = types.unliteral(argument_type)
    is_narrow = isinstance(base_type, types.Integer) and base_type.bitwidth < 64
    return types.int64 if is_narrow else base_type


def add_compile_listener(callback: Callable[[KernelDispatcher], None]) -> None:
    """Call `callback` whenever a kernel starts to compile, which a cache hit does not."""

    class Listener(event.Listener):
        def on_start(self, compile_event: Any) -> None:
            if isinstance(dispatcher := compile_event.data["dispatcher"], KernelDispatcher):
                callback(dispatcher)

        def on_end(self, compile_event: Any) -> None:
            pass

    event.register("numba:compile", Listener())


# The disk cache


class KernelCache(FunctionCache):
    """Stores each overload in one checksummed file, named by a hash of its key.

    Numba's own files have no checksum, and share an index that concurrent writers can corrupt.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._file_prefix = f"{self._impl.filename_base}.{numba.__version__}"
        self._source_stamp = self._impl.locator.get_source_stamp()

    def has_entries(self) -> bool:
        return any(Path(self.cache_path).glob(f"{self._file_prefix}.*.nbc"))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Skip `context.refresh()`, which imports the implementations that only compiling needs."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def _load_overload(self, signature: Any, context: Any) -> Any:
        key = self._index_key(signature, context.codegen())
        if payload := read_cache_file(self._get_path(key)):
            stored_key, reduced_result = pickle.loads(payload)
            if stored_key == key:
                return self._impl.rebuild(context, reduced_result)
        return None

    def _save_overload(self, signature: Any, result: Any) -> None:
        if self._impl.check_cachable(result):
            key = self._index_key(signature, result.codegen)
            write_cache_file(self._get_path(key), serialize.dumps((key, self._impl.reduce(result))))

    def _get_path(self, key: Any) -> Path:
        digest = hashlib.sha256(repr((self._source_stamp, key)).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._file_prefix}.{digest}.nbc")


# Compiler tuning


class _KernelLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Prune reference counts before inlining, which they would prevent, and again after it."""
        early_passes = llvm.create_new_module_pass_manager()
        early_passes.add_instruction_combine_pass()
        early_passes.add_jump_threading_pass()
        early_passes.add_refprune_pass()
        early_passes.run(self._final_module, self._create_pass_builder())
        pass_builder = self._create_pass_builder()
        default_passes = pass_builder.getModulePassManager()
        default_passes.add_refprune_pass()
        default_passes.run(self._final_module, pass_builder)

    def _create_pass_builder(self) -> Any:
        """Select -O2 without unrolling, which for short loops only fills the instruction cache."""
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.slp_vectorization = True, False
        options.loop_unrolling = options.loop_interleaving = False
        return llvm.create_pass_builder(self._codegen._tm, options)


@register_pass(mutates_CFG=True, analysis_only=False)
class _KernelLowering(typed_passes.NativeLowering):
    _name = "namelink_kernel_lowering"

    def run_pass(self, state: Any) -> Any:
        state.library = _KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().run_pass(state)


class _DeferredLibrary(_KernelLibrary):
    """Stays LLVM IR. Each kernel that links it optimises it and generates its machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@register_pass(mutates_CFG=True, analysis_only=False)
class _DeferredLowering(typed_passes.NativeLowering):
    _name = "namelink_deferred_lowering"

    def run_pass(self, state: Any) -> Any:
        state.library = _DeferredLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = True
        is_changed = super().run_pass(state)
        # Callers look it up by its entry point, for which any distinct built-in function will do.
        state.cr = state.cr._replace(cfunc=object().__dir__)
        state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [state.library])
        return is_changed


class KernelCompiler(compiler.CompilerBase):
    """Numba's nopython pipeline, with `lowering_pass` in place of its own."""

    lowering_pass: type = _KernelLowering

    def define_pipelines(self) -> list[Any]:
        pass_manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pass_manager.passes = [
            (self.lowering_pass if pass_class is typed_passes.NativeLowering else pass_class, label)
            for pass_class, label in pass_manager.passes
        ]
        pass_manager.finalize()
        return [pass_manager]


class InternalCompiler(KernelCompiler):
    lowering_pass = _DeferredLowering


# Code generation for `Arrays` and for intrinsics


class ArraysType(types.Type):
    """The Numba type of an `Arrays`: a pointer to `SLOT_WORDS` words for each field."""

    def __init__(self, class_name: str, field_types: dict[str, Any]) -> None:
        self.fields = {
            name: (index, field_type)
            for index, (name, field_type) in enumerate(field_types.items())
        }
        digest = hashlib.sha256(str(field_types).encode()).hexdigest()[:12]
        super().__init__(f"{class_name}_{digest}")


def set_numba_type(instance: object, numba_type: ArraysType) -> None:
    """Set the attribute that dispatchers read without calling `typeof`."""
    vars(instance)["_numba_type_"] = numba_type


@register_model(ArraysType)
class _ArraysModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: ArraysType) -> None:
        super().__init__(manager, numba_type, _INT64.as_pointer())


@unbox(ArraysType)
def _unbox_arrays(numba_type: ArraysType, instance: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.object_getattr_string(instance, "_address")
    pointer = unboxer.pyapi.long_as_voidptr(address)
    unboxer.pyapi.decref(address)
    return NativeValue(unboxer.builder.bitcast(pointer, _INT64.as_pointer()))


@infer_getattr
class _ArraysAttributes(AttributeTemplate):
    key = ArraysType

    def generic_resolve(self, numba_type: ArraysType, name: str) -> Any:
        return numba_type.fields[name][1] if name in numba_type.fields else None


@lower_getattr_generic(ArraysType)
def _load_field(context: Any, builder: Any, numba_type: ArraysType, slots: Any, name: str) -> Any:
    field_index, field_type = numba_type.fields[name]
    offsets = range(field_index * SLOT_WORDS, (field_index + 1) * SLOT_WORDS)
    words = [builder.load(builder.gep(slots, [_INT64(offset)])) for offset in offsets]
    for word in words:
        # The slots never change, so LLVM may hoist these loads out of loops.
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    if isinstance(field_type, ArraysType):
        return builder.inttoptr(words[0], _INT64.as_pointer())
    if isinstance(field_type, types.FunctionType):
        function = cgutils.create_struct_proxy(field_type)(context, builder)
        function.jit_addr = builder.inttoptr(words[0], cgutils.voidptr_t)
        return function._getvalue()
    if not isinstance(field_type, types.Array):
        return words[0]
    array = context.make_array(field_type)(context, builder)
    item_size = _INT64(context.get_abi_sizeof(context.get_data_type(field_type.dtype)))
    strides = [item_size] if field_type.ndim == 1 else [builder.mul(words[2], item_size), item_size]
    context.populate_array(
        array,
        data=builder.inttoptr(words[0], array.data.type),
        shape=cgutils.pack_array(builder, words[1 : 1 + field_type.ndim]),
        strides=cgutils.pack_array(builder, strides),
        itemsize=item_size,
        meminfo=None,
    )
    return array._getvalue()


def emit_item_pointer(
    context: Any, builder: Any, array_type: Any, array_value: Any, start: Any, item_count: Any
) -> Any:
    """Emit a pointer to `item_count` items from index `start`, with bounds checks if enabled."""
    array = context.make_array(array_type)(context, builder, array_value)
    if context.enable_boundscheck:
        limit = builder.add(array.nitems, item_count.type(1))
        for index in (start, item_count, builder.add(start, item_count)):
            cgutils.do_boundscheck(context, builder, index, limit)
    return builder.gep(array.data, [start])
