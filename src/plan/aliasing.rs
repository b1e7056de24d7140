//! Deciding which values share bytes. Those that do form a block, which is packed as one.

use std::cmp::Reverse;
use std::mem;

use smallvec::{SmallVec, smallvec};

use super::lifetimes::Lifetimes;
use super::sizes::{byte_offset, fits_over};
use super::{Sharing, Target};
use crate::ir::{Module, Node, Value};
use crate::op::Memory;

/// Nothing is overwritten in a block with more live members than this, which bounds the search.
const MAX_LIVE_MEMBERS: usize = 256;

struct Block {
    extent: u64,
    /// The buffers in it that may still be alive.
    members: SmallVec<[usize; 2]>,
    /// The later block that it became a part of, and where.
    parent: Option<(usize, u64)>,
}

struct Aliaser<'a> {
    lifetimes: &'a mut Lifetimes,
    blocks: Vec<Block>,
    alignment: u64,
    step: usize,
}

/// Gives each buffer its block and its offset in that block, and returns the number of blocks.
pub(super) fn form_blocks(module: &Module, lifetimes: &mut Lifetimes, target: &Target) -> usize {
    let blocks = lifetimes.buffers.iter_mut().enumerate().map(|(position, buffer)| {
        buffer.block = position;
        Block { extent: buffer.bytes, members: smallvec![position], parent: None }
    });
    let mut aliaser =
        Aliaser { blocks: blocks.collect(), lifetimes, alignment: target.alignment, step: 0 };
    while let Some(&node) = aliaser.lifetimes.steps.get(aliaser.step) {
        aliaser.step += 1;
        let node = module.node(node);
        match target.memory(node) {
            Memory::Fresh => None,
            Memory::Views(starts) => aliaser.view(node, &starts),
            Memory::Embeds(starts) => {
                aliaser.reunite(node, &starts).or_else(|| aliaser.embed(node, &starts))
            }
            Memory::OverwritesAny => aliaser.overwrite(node, node.operands().len()),
            Memory::OverwritesFirst => aliaser.overwrite(node, 1),
        };
    }
    aliaser.finish()
}

impl Aliaser<'_> {
    /// The buffer of `value`, if `node` may share it. A body shares nothing with what is outside
    /// it or with its own inputs, since a loop reads those again.
    fn shareable(&self, value: Value, node: Node) -> Option<usize> {
        let is_local =
            value.graph() == node.graph() && (!value.is_input() || node.graph().owner().is_none());
        self.lifetimes.position(value).filter(|_| is_local && !is_changed_in_place(value))
    }

    fn aligned_offset(&self, value: Value, elements: usize) -> Option<u64> {
        byte_offset(value, elements).filter(|offset| offset.is_multiple_of(self.alignment))
    }

    /// Moves the new buffer `result` to `offset` bytes into the buffer `operand`.
    fn join(&mut self, result: usize, operand: usize, offset: u64, sharing: Option<Sharing>) {
        let buffers = &mut self.lifetimes.buffers;
        self.blocks[result].members.clear();
        (buffers[result].block, buffers[result].offset) =
            (buffers[operand].block, buffers[operand].offset + offset);
        buffers[result].sharing = sharing;
        let block = &mut self.blocks[buffers[result].block];
        block.extent = block.extent.max(buffers[result].range().end);
        block.members.push(result);
    }

    fn view(&mut self, node: Node, starts: &[usize]) -> Option<()> {
        let source = node.operand(0)?;
        let operand = self.shareable(source, node)?;
        for (result, &start) in node.results().zip(starts) {
            let placed = result
                .and_then(|result| self.shareable(result, node))
                .zip(self.aligned_offset(source, start));
            if let Some((result, offset)) = placed {
                self.join(result, operand, offset, Some(Sharing::Views(source.id())));
            }
        }
        Some(())
    }

    fn overwrite(&mut self, node: Node, candidates: usize) -> Option<()> {
        let value = node.result(0)?;
        let result = self.shareable(value, node)?;
        let mut sources: SmallVec<[Value; 3]> = node
            .operands()
            .take(candidates)
            .flatten()
            .filter(|&source| fits_over(value, source))
            .collect();
        // A part of a larger value cannot be freed alone, so it is the one to use again.
        let extent = |source: Value| {
            Some(self.blocks[self.lifetimes.buffers[self.lifetimes.position(source)?].block].extent)
        };
        sources.sort_by_key(|&source| Reverse(extent(source)));
        for source in sources {
            if let Some(operand) = self
                .shareable(source, node)
                .filter(|&operand| self.is_spent(operand, node, candidates))
            {
                self.join(result, operand, 0, Some(Sharing::Overwrites(source.id())));
                break;
            }
        }
        Some(())
    }

    /// Whether nothing needs the bytes of `operand` after this step, and `node` itself reads them
    /// only element by element, through one of its first `candidates` operands.
    fn is_spent(&mut self, operand: usize, node: Node, candidates: usize) -> bool {
        let (buffers, step) = (&self.lifetimes.buffers, self.step);
        let own = &buffers[operand];
        if own.last_step > step {
            return false;
        }
        let members = &mut self.blocks[own.block].members;
        if members.len() <= MAX_LIVE_MEMBERS || step.is_multiple_of(MAX_LIVE_MEMBERS) {
            members.retain(|member| buffers[*member].last_step >= step);
        }
        let overlaps = |other: usize| {
            buffers[other].block == own.block
                && buffers[other].offset < own.range().end
                && own.offset < buffers[other].range().end
        };
        if members.len() > MAX_LIVE_MEMBERS
            || members.iter().any(|&member| overlaps(member) && buffers[member].last_step > step)
        {
            return false;
        }
        node.operands().enumerate().all(|(position, source)| {
            let Some((source, other)) =
                source.and_then(|source| Some((source, self.lifetimes.position(source)?)))
            else {
                return true;
            };
            !overlaps(other)
                || position < candidates
                    && buffers[other].offset == own.offset
                    && node.result(0).is_some_and(|result| fits_over(result, source))
        })
    }

    /// Leaves a result where its operands are, if they already lie side by side and fill it. That is
    /// so when each has overwritten its own part of one value.
    fn reunite(&mut self, node: Node, starts: &[usize]) -> Option<()> {
        let value = node.result(0)?;
        let result = self.shareable(value, node)?;
        let operands =
            node.operands().take(starts.len()).map(|source| self.shareable(source?, node));
        let operands: SmallVec<[usize; 4]> = operands.collect::<Option<_>>()?;
        let (buffers, first) = (&self.lifetimes.buffers, *operands.first()?);
        let is_in_place = |(&operand, &start): (&usize, &usize)| {
            buffers[operand].block == buffers[first].block
                && byte_offset(value, start).map(|offset| buffers[first].offset + offset)
                    == Some(buffers[operand].offset)
        };
        let filled: u64 = operands.iter().map(|&operand| buffers[operand].bytes).sum();
        (filled == buffers[result].bytes && operands.iter().zip(starts).all(is_in_place))
            .then_some(())?;
        self.join(result, first, 0, None);
        operands
            .into_iter()
            .for_each(|operand| self.lifetimes.buffers[operand].inside = Some(value.id()));
        Some(())
    }

    fn embed(&mut self, node: Node, starts: &[usize]) -> Option<()> {
        let value = node.result(0)?;
        let result = self.shareable(value, node)?;
        for (source, &start) in node.operands().zip(starts) {
            let placed = source
                .and_then(|source| self.shareable(source, node))
                .zip(self.aligned_offset(value, start));
            let Some((operand, offset)) = placed else { continue };
            let buffers = &mut self.lifetimes.buffers;
            let inner = buffers[operand].block;
            // A larger block would reach into the places of the other operands.
            if inner == result
                || self.blocks[inner].extent != buffers[operand].bytes
                || offset + buffers[operand].bytes > buffers[result].bytes
            {
                continue;
            }
            buffers[operand].inside = Some(value.id());
            self.blocks[inner].parent = Some((result, offset));
            for member in mem::take(&mut self.blocks[inner].members) {
                if buffers[member].last_step >= self.step {
                    (buffers[member].block, buffers[member].offset) =
                        (result, buffers[member].offset + offset);
                    self.blocks[result].members.push(member);
                }
            }
        }
        Some(())
    }

    /// Moves the buffers that had died before their block was embedded, and numbers the blocks.
    fn finish(mut self) -> usize {
        for index in (0..self.blocks.len()).rev() {
            if let Some((parent, offset)) = self.blocks[index].parent
                && let Some((root, parent_offset)) = self.blocks[parent].parent
            {
                self.blocks[index].parent = Some((root, parent_offset + offset));
            }
        }
        let (mut numbers, mut count) = (vec![None; self.blocks.len()], 0);
        for buffer in &mut self.lifetimes.buffers {
            let (root, offset) = self.blocks[buffer.block].parent.unwrap_or((buffer.block, 0));
            buffer.offset += offset;
            buffer.block = *numbers[root].get_or_insert(count);
            count = count.max(buffer.block + 1);
        }
        count
    }
}

/// Whether some op changes `value` where it lies, which no view of it must see. Only effectful
/// nodes do, and a value with very many users is assumed to have one among them.
fn is_changed_in_place(value: Value) -> bool {
    const MAX_USERS: usize = 1024;
    let changes = |node: Node| {
        node.op().is_some_and(|op| {
            op.changed_operands().iter().any(|&position| node.operand(position) == Some(value))
        })
    };
    value.uses().len() > MAX_USERS
        || value.users().any(|user| user.effect() == crate::op::Effect::Effectful && changes(user))
}
