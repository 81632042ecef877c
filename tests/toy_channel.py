"""A whole channel, as a toy: two tracks with the same title in their tags are one song."""

from csi.audio.contents import read_contents
from csi.channels.channel import Channel, Found, Index
from csi.channels.fusion import Evidence

CHANCE = 1e-6  # that two unrelated tracks share a title


class Titles(Channel):
    name, reads = "titles", "file"

    def describe(self, source):
        return read_contents(source.path).tags.get("title")

    def pack(self, descriptor):
        return descriptor.encode()

    def unpack(self, stored):
        return stored.decode()

    def score(self, query, tracks, found):
        title = query.own.channels[self.name]
        return {number: Evidence.of(CHANCE) for number, track in tracks.items() if track.channels[self.name] == title}

    def index(self, library):
        return TitleIndex(self, library)


class TitleIndex(Index):
    def load(self, held):
        with self.library.reading():
            self.titles = dict(self.library.descriptors(self.channel, self.library.versions(self.channel)))

    def search(self, query, count, without):
        others = {number: title for number, title in self.titles.items() if number not in without}
        alike = [number for number, title in others.items() if title == query.own.channels[self.channel.name]]
        return Found(dict.fromkeys(alike[:count]), len(others))
