//! Shared objects whose types only their backends know.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A shared object whose type only the backend that made it knows.
#[derive(Clone)]
pub struct Handle(Arc<Shared<dyn Any + Send + Sync>>);

struct Shared<T: ?Sized> {
    /// The holders outside Gridwave that can see the object's memory.
    aliases: AtomicUsize,
    object: T,
}

/// Device memory. It goes back to its device's pool when the last handle is dropped.
pub type Buffer = Handle;

impl Handle {
    /// Hides the type of `object`.
    pub fn new(object: impl Any + Send + Sync) -> Self {
        Self(Arc::new(Shared { aliases: AtomicUsize::new(0), object }))
    }

    /// The object. Panics if it is another backend's, which the device check rules out.
    pub fn get<T: Any>(&self) -> &T {
        self.0.object.downcast_ref().expect("a handle goes back to the backend that made it")
    }

    /// Whether both handles refer to one object.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether no other handle refers to the object, and no other library sees it.
    pub fn is_unique(&self) -> bool {
        let is_alone = Arc::strong_count(&self.0) == 1;
        // What the other holders did with the object comes before what this one will do.
        std::sync::atomic::fence(Ordering::Acquire);
        is_alone && !self.is_aliased()
    }

    /// Whether another library can see the memory.
    pub fn is_aliased(&self) -> bool {
        self.0.aliases.load(Ordering::Relaxed) > 0
    }

    /// Counts one more holder outside Gridwave.
    pub fn add_alias(&self) {
        self.0.aliases.fetch_add(1, Ordering::Relaxed);
    }

    /// Undoes [`add_alias`](Self::add_alias).
    pub fn remove_alias(&self) {
        self.0.aliases.fetch_sub(1, Ordering::Relaxed);
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Handle({:p})", Arc::as_ptr(&self.0))
    }
}
