"""The peers of each row, and the settings that are tried for each."""

from dataclasses import dataclass, field, replace

from cases import Row


@dataclass(frozen=True)
class Variant:
    """One peer with one choice of settings."""

    peer: str
    runner: str
    """The function in `peers.cpu` or `peers.gpu` that prepares it."""
    options: dict[str, float] = field(default_factory=dict)
    contest: str = ""
    """The results keep the fastest variant of each contest."""

    def __str__(self) -> str:
        return " ".join([self.peer, *(f"{name}={value}" for name, value in self.options.items())])


def variants(host: str, row: Row) -> list[Variant]:
    """Everything that is tried on `row`."""
    match host, row.case.family:
        case _, "nufft":
            return _nufft(host, row)
        case _, "accuracy":
            # Upsampling changes the error too, so the slower factor may still be the better.
            return [
                replace(each, contest=f"{each.peer} {each.options.get('upsampfac', '')}")
                for each in _nufft(host, row)
            ]
        case _, "relative" | "motion":
            return []
        case "gpu", "fft":
            return [Variant("cuFFT", "fft")]
        case "gpu", "filter":
            return [Variant("CuPy", "three_calls"), Variant("cuFFT callback", "callback")]
        case "cpu", "fft":
            return [
                Variant("MKL", "mkl_transform", contest="MKL"),
                Variant("ducc0", "ducc_transform", contest="ducc0"),
            ]
        case _, "scatter":
            peer = "PyTorch" if host == "gpu" else "NumPy"
            return [Variant(peer, "scatter", {"bincount": choice}) for choice in (False, True)]
        case "gpu", "sph":
            return [Variant("a thread a particle", "thread_per_particle")]
        case "cpu", "sph":
            return [Variant("swiftsimio", "nested")]
    raise ValueError(f"{row.name} has no peer on a {host}")


def _nufft(host: str, row: Row) -> list[Variant]:
    if host == "gpu":
        batch = row.case.batch
        groups = sorted({min(size, batch) for size in (1, 8, 32, 128, batch)}, reverse=True)
        settings: list[dict[str, float]] = [
            {"gpu_method": method, "upsampfac": upsampling, "gpu_maxbatchsize": group}
            for upsampling in (2.0, 1.25)
            for method in (1, 2, 3)
            for group in groups
        ]
        return [Variant("cuFINUFFT", "nufft", options) for options in settings]
    # Given 0, FINUFFT chooses the upsampling itself.
    finufft = [Variant("FINUFFT", "finufft_nufft", {"upsampfac": s}) for s in (0, 1.25, 2)]
    if row.nufft_type == 3:
        return [Variant("ducc0", "ducc_type3"), *finufft]
    unplanned = [Variant("ducc0", "ducc_nufft", {"planned": False})] if row.is_cold else []
    return [Variant("ducc0", "ducc_nufft", {"planned": True}), *unplanned, *finufft]
