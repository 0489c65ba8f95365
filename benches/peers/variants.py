"""The peers of each row, and the settings that are tried for each."""

from dataclasses import dataclass, field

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
        case "gpu", "nufft":
            batch = row.case.batch
            groups = sorted({min(size, batch) for size in (1, 8, 32, 128, batch)}, reverse=True)
            settings: list[dict[str, float]] = [
                {"gpu_method": method, "upsampfac": upsampling, "gpu_maxbatchsize": group}
                for upsampling in (2.0, 1.25)
                for method in (1, 2, 3)
                for group in groups
            ]
            return [Variant("cuFINUFFT", "nufft", options) for options in settings]
        case "gpu", "fft":
            return [Variant("cuFFT", "fft")]
        case "gpu", "filter":
            return [Variant("CuPy", "three_calls"), Variant("cuFFT callback", "callback")]
        case "cpu", "nufft":
            unplanned = [Variant("ducc0", "ducc_nufft", {"planned": False})] if row.is_cold else []
            # Given 0, FINUFFT chooses the upsampling itself.
            finufft = [Variant("FINUFFT", "finufft_nufft", {"upsampfac": s}) for s in (0, 1.25, 2)]
            return [Variant("ducc0", "ducc_nufft", {"planned": True}), *unplanned, *finufft]
        case "cpu", "fft":
            return [
                Variant("MKL", "mkl_transform", contest="MKL"),
                Variant("ducc0", "ducc_transform", contest="ducc0"),
            ]
    raise ValueError(f"{row.name} has no peer on a {host}")
