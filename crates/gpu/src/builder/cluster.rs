//! Neighbouring workgroups that run together, and write to each other's shared memory, on a device
//! with [clusters](crate::Capabilities::max_cluster).

use super::ir::Statement;
use super::recorder::{emit, module};
use super::{Int, Memory, Traced, group};

/// The cluster's number, and the workgroup's rank in it.
pub fn place() -> (Int, Int) {
    let size = module(|module| module.cluster);
    (group() / size, (group() % size).below(size))
}

/// Waits for the whole cluster, and makes its writes visible.
pub fn barrier() {
    emit(Statement::ClusterBarrier);
}

/// Stores in the shared `memory` of the workgroup with this `rank`. A [`barrier`] must come before, so that it has
/// started, and after, so that it has not ended.
pub fn send<T: Traced>(memory: Memory<T>, rank: Int, index: Int, value: T) {
    emit(Statement::Send(memory.space, [rank.value, index.value], value.lanes()));
}
